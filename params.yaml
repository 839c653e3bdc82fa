# `auto` takes the default: the preset's value, or what suits the dataset.
# These are the common settings. Others may be added to their section; unknown names are refused.

data:
  root: demo # `data` for your own: put annotations.jsonl and the videos there
  format: tubes # or vidstg or hcstvg, unpacked as downloaded
  max_set_aside: 0.02 # validation fails when a larger share of the records is unusable

systems: [stvgbert, tube-matcher] # for your own videos, start with [zero-shot, few-shot]

demo:
  videos: 600
  seed: 0

split: # shares of the recordings that come without a split
  val: 0.1
  test: 0.1
  seed: 0

frames:
  fps: 5
  size: auto # [height, width]: [256, 256], and [128, 192] on the demo

stvgbert:
  preset: small # or paper, which wants a GPU
  encoder:
    architecture: auto
    weights: auto
    end_to_end: auto # true trains the ResNet too, from frames
  model:
    width: auto
    co_layers: auto
  train:
    epochs: auto
    batch_size: auto
    micro_batch: auto # lower it if memory runs out; the result stays the same
    learning_rate: auto
    activation_checkpointing: false
    init_from: null # a saved model to fine-tune
    vilbert_checkpoint: null
    seed: 0

proposals: # the tube matcher's own detector; changing a setting here selects it
  detector: auto # facebook/detr-resnet-50, and `background` on the demo
  confidence: 0.4
  nms_iou: 0.65

tube-matcher:
  preset: small # or paper, which wants a GPU
  tubes: auto # zero-shot's `index`, and `detector` on the demo and for the paper preset
  focal_loss: true
  freeze_language: true
  gender_loss: true
  train:
    epochs: auto
    init_from: null
    seed: 0

zero-shot:
  detector: google/owlvit-base-patch32

few-shot: # learns what to add to zero-shot, whose settings it shares
  pulls: [3, 0.5, 0.15] # towards zero-shot; cross-validation chooses among these
  folds: 4

teacher: # answers unlabelled queries, for stvgbert and tube-matcher to train on
  model: null # zero-shot, few-shot, in-service, or a saved model

evaluate:
  protocol: official # or tubedetr or stcat

retrain:
  system: auto # few-shot, and stvgbert on the demo; or tube-matcher
  margin: 1.0 # the least lead, in points of held-out vIoU, that promotes a new model
  cron: "0 3 * * *" # when `stvgbert schedule` retrains
  timezone: UTC

ablation:
  seeds: [0] # added to each train.seed; [0, 1, 2] trains every variant three times

compute:
  processes: auto # for training: one per GPU
  dask: null # for the features flow: `local`, or a scheduler's address
