# Stages that run only when a stage in ../dvc.yaml needs what they make.
stages:
  demo:
    desc: Draw the synthetic demo
    wdir: ..
    cmd: python -m stvgbert stage demo
    deps:
      - stvgbert/datasets/demo
      - stvgbert/stages/demo.py
      - stvgbert/video/encode.py
    params:
      - demo
    outs:
      - demo

  frames:
    desc: Sample new or changed videos into packed files
    wdir: ..
    cmd: python -m stvgbert stage frames
    deps:
      - artifacts/checked/videos.json
      - stvgbert/stages/frames.py
      - stvgbert/video/decode.py
      - stvgbert/video/packed.py
      - stvgbert/video/sampling.py
    params:
      - data.root
      - frames
    outs:
      - artifacts/frames:
          persist: true

  features:
    desc: Run the frozen backbone over new or changed videos
    wdir: ..
    cmd: python -m stvgbert stage features
    deps:
      - artifacts/frames
      - stvgbert/nn/backbone.py
      - stvgbert/nn/fused.py
      - stvgbert/stages/features.py
      - stvgbert/systems/one_stage/encoder.py
      - stvgbert/systems/one_stage/features.py
      - stvgbert/systems/one_stage/starting.py
    params:
      - stvgbert.encoder
      - stvgbert.preset
      - stvgbert.train.init_from
    outs:
      - artifacts/features:
          persist: true

  proposals:
    desc: Detect and track people in new or changed videos
    wdir: ..
    cmd: python -m stvgbert stage proposals
    deps:
      - artifacts/dataset
      - stvgbert/nn/backbone.py
      - stvgbert/nn/fused.py
      - stvgbert/stages/proposals.py
      - stvgbert/proposals
      - stvgbert/video/decode.py
      - stvgbert/video/sampling.py
    params:
      - data.root
      - evaluate.protocol
      - proposals
    outs:
      - artifacts/proposals:
          persist: true
    metrics:
      - metrics/proposals.json:
          cache: false

  train-stvgbert:
    wdir: ..
    cmd: python -m stvgbert stage train stvgbert
    deps:
      - artifacts/dataset
      - artifacts/features
      - artifacts/frames
      - stvgbert/nn
      - stvgbert/stages/train.py
      - stvgbert/stages/train_stvgbert.py
      - stvgbert/systems/one_stage
      - stvgbert/training
    params:
      - stvgbert
    outs:
      - artifacts/models/stvgbert

  train-tube-matcher:
    wdir: ..
    cmd: python -m stvgbert stage train tube-matcher
    deps:
      - artifacts/dataset
      - artifacts/proposals
      - stvgbert/language
      - stvgbert/nn
      - stvgbert/stages/train.py
      - stvgbert/stages/train_matcher.py
      - stvgbert/systems/tube_matcher
      - stvgbert/training
    params:
      - tube-matcher
    outs:
      - artifacts/models/tube-matcher

  train-zero-shot:
    desc: Save its settings as a model, since it has nothing to learn
    wdir: ..
    cmd: python -m stvgbert stage train zero-shot
    deps:
      - stvgbert/systems/zero_shot/settings.py
    params:
      - zero-shot
    outs:
      - artifacts/models/zero-shot:
          cache: false
