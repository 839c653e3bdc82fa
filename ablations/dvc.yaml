# The papers' ablations. A bare `dvc repro` runs none of this; `stvgbert flow ablation` does.
# Outputs stay out of DVC's cache: `dvc pull` fails on a cached output that was never made.
# In a command, `@` stands for what follows it in the stage's name.
vars:
  - ../params.yaml

stages:
  ablate-stvgbert:
    matrix:
      variant: [no-tvg, no-svg, simple, published, full]
      seed: ${ablation.seeds}
    desc: Train a variant, or copy the main model if that is the same one
    wdir: ..
    cmd: python -m stvgbert stage ablation stvgbert @
    deps:
      - artifacts/dataset
      - artifacts/features
      - artifacts/frames
      - artifacts/models/stvgbert
      - artifacts/taught
      - stvgbert/datasets/dataset.py
      - stvgbert/datasets/demo/settings.py
      - stvgbert/datasets/fields.py
      - stvgbert/datasets/records.py
      - stvgbert/evaluation/metrics.py
      - stvgbert/evaluation/presence.py
      - stvgbert/evaluation/protocols.py
      - stvgbert/index/settings.py
      - stvgbert/language/vocabulary.py
      - stvgbert/limits.py
      - stvgbert/nn
      - stvgbert/project/params.py
      - stvgbert/registry/provenance.py
      - stvgbert/stages/ablation.py
      - stvgbert/stages/features.py
      - stvgbert/stages/frames.py
      - stvgbert/stages/train.py
      - stvgbert/stages/trainers/network.py
      - stvgbert/stages/trainers/stvgbert.py
      - stvgbert/systems/grounder.py
      - stvgbert/systems/one_stage/branches.py
      - stvgbert/systems/one_stage/decoding.py
      - stvgbert/systems/one_stage/encoder.py
      - stvgbert/systems/one_stage/features.py
      - stvgbert/systems/one_stage/learning
      - stvgbert/systems/one_stage/local.py
      - stvgbert/systems/one_stage/network.py
      - stvgbert/systems/one_stage/search.py
      - stvgbert/systems/one_stage/settings.py
      - stvgbert/systems/one_stage/st_vilbert.py
      - stvgbert/systems/one_stage/targets.py
      - stvgbert/systems/one_stage/tower.py
      - stvgbert/systems/table.py
      - stvgbert/training
      - stvgbert/tube.py
      - stvgbert/video/colour.py
      - stvgbert/video/container.py
      - stvgbert/video/decode.py
      - stvgbert/video/packed.py
      - stvgbert/video/packets.py
      - stvgbert/video/probe.py
      - stvgbert/video/sampling.py
      - stvgbert/video/settings.py
      - stvgbert/video/truncation.py
    params:
      - stvgbert
    outs:
      - artifacts/models/ablation/stvgbert-${item.variant}-${item.seed}:
          cache: false
          persist: true

  ablate-tube-matcher:
    matrix:
      variant: [baseline, fo, fo-fi, fo-fi-ge, features, boxes, full]
      seed: ${ablation.seeds}
    desc: Train a variant, or copy the main model if that is the same one
    wdir: ..
    cmd: python -m stvgbert stage ablation tube-matcher @
    deps:
      - artifacts/dataset
      - artifacts/models/tube-matcher
      - artifacts/proposals
      - artifacts/taught
      - stvgbert/datasets/dataset.py
      - stvgbert/datasets/demo/settings.py
      - stvgbert/datasets/fields.py
      - stvgbert/datasets/records.py
      - stvgbert/evaluation/metrics.py
      - stvgbert/evaluation/presence.py
      - stvgbert/evaluation/protocols.py
      - stvgbert/index
      - stvgbert/language
      - stvgbert/limits.py
      - stvgbert/nn
      - stvgbert/project/params.py
      - stvgbert/proposals
      - stvgbert/registry/provenance.py
      - stvgbert/stages/ablation.py
      - stvgbert/stages/index.py
      - stvgbert/stages/proposals.py
      - stvgbert/stages/train.py
      - stvgbert/stages/trainers/network.py
      - stvgbert/stages/trainers/tube_matcher.py
      - stvgbert/systems/few_shot/durations.py
      - stvgbert/systems/few_shot/examples.py
      - stvgbert/systems/few_shot/features.py
      - stvgbert/systems/few_shot/learned.py
      - stvgbert/systems/few_shot/problems.py
      - stvgbert/systems/few_shot/ranking.py
      - stvgbert/systems/few_shot/scope.py
      - stvgbert/systems/few_shot/term.py
      - stvgbert/systems/grounder.py
      - stvgbert/systems/index_grounder.py
      - stvgbert/systems/table.py
      - stvgbert/systems/tube_matcher/bundle.py
      - stvgbert/systems/tube_matcher/filters.py
      - stvgbert/systems/tube_matcher/inputs.py
      - stvgbert/systems/tube_matcher/labels.py
      - stvgbert/systems/tube_matcher/loss.py
      - stvgbert/systems/tube_matcher/network.py
      - stvgbert/systems/tube_matcher/pairs.py
      - stvgbert/systems/tube_matcher/ranking.py
      - stvgbert/systems/tube_matcher/sentences.py
      - stvgbert/systems/tube_matcher/settings.py
      - stvgbert/systems/tube_matcher/stored.py
      - stvgbert/systems/tube_matcher/task.py
      - stvgbert/systems/tube_matcher/tubes.py
      - stvgbert/systems/zero_shot
      - stvgbert/training
      - stvgbert/tube.py
      - stvgbert/vectors.py
      - stvgbert/video/colour.py
      - stvgbert/video/container.py
      - stvgbert/video/decode.py
      - stvgbert/video/packets.py
      - stvgbert/video/probe.py
      - stvgbert/video/sampling.py
      - stvgbert/video/truncation.py
    params:
      - tube-matcher
    outs:
      - artifacts/models/ablation/tube-matcher-${item.variant}-${item.seed}:
          cache: false
          persist: true

  ablation-stvgbert:
    foreach: ${ablation.seeds}
    do:
      desc: Score the rows of STVGBert's Table 3
      wdir: ..
      cmd: python -m stvgbert stage ablation_scores stvgbert @
      deps:
        - artifacts/dataset
        - artifacts/models/ablation/stvgbert-full-${item}
        - artifacts/models/ablation/stvgbert-no-svg-${item}
        - artifacts/models/ablation/stvgbert-no-tvg-${item}
        - artifacts/models/ablation/stvgbert-published-${item}
        - artifacts/models/ablation/stvgbert-simple-${item}
        - stvgbert/datasets/dataset.py
        - stvgbert/datasets/demo/settings.py
        - stvgbert/datasets/fields.py
        - stvgbert/datasets/formats/videos.py
        - stvgbert/datasets/recordings.py
        - stvgbert/datasets/records.py
        - stvgbert/evaluation/baselines.py
        - stvgbert/evaluation/metrics.py
        - stvgbert/evaluation/own_answers.py
        - stvgbert/evaluation/presence.py
        - stvgbert/evaluation/protocols.py
        - stvgbert/index
        - stvgbert/language/vocabulary.py
        - stvgbert/limits.py
        - stvgbert/nn
        - stvgbert/project/params.py
        - stvgbert/proposals/appearance.py
        - stvgbert/proposals/cleanup.py
        - stvgbert/proposals/colours.py
        - stvgbert/proposals/detectors/detection.py
        - stvgbert/proposals/detectors/pretrained.py
        - stvgbert/proposals/kalman.py
        - stvgbert/proposals/scenes.py
        - stvgbert/proposals/settings.py
        - stvgbert/proposals/track.py
        - stvgbert/proposals/tracker.py
        - stvgbert/registry/provenance.py
        - stvgbert/registry/video_index.py
        - stvgbert/reports/ablations.py
        - stvgbert/reports/estimates.py
        - stvgbert/search/catalog.py
        - stvgbert/stages/ablation.py
        - stvgbert/stages/ablation_scores.py
        - stvgbert/stages/evaluate.py
        - stvgbert/stages/train.py
        - stvgbert/systems/few_shot/settings.py
        - stvgbert/systems/grounder.py
        - stvgbert/systems/index_grounder.py
        - stvgbert/systems/last_video.py
        - stvgbert/systems/loading.py
        - stvgbert/systems/one_stage/branches.py
        - stvgbert/systems/one_stage/decoding.py
        - stvgbert/systems/one_stage/encoder.py
        - stvgbert/systems/one_stage/features.py
        - stvgbert/systems/one_stage/grounder.py
        - stvgbert/systems/one_stage/local.py
        - stvgbert/systems/one_stage/network.py
        - stvgbert/systems/one_stage/search.py
        - stvgbert/systems/one_stage/settings.py
        - stvgbert/systems/one_stage/st_vilbert.py
        - stvgbert/systems/one_stage/targets.py
        - stvgbert/systems/one_stage/tower.py
        - stvgbert/systems/predict.py
        - stvgbert/systems/resumable.py
        - stvgbert/systems/stvgbert_ablation.py
        - stvgbert/training/settings.py
        - stvgbert/tube.py
        - stvgbert/vectors.py
        - stvgbert/video/colour.py
        - stvgbert/video/container.py
        - stvgbert/video/decode.py
        - stvgbert/video/packed.py
        - stvgbert/video/packets.py
        - stvgbert/video/probe.py
        - stvgbert/video/sampling.py
        - stvgbert/video/settings.py
        - stvgbert/video/truncation.py
      params:
        - evaluate
        - frames
        - stvgbert
      outs:
        - artifacts/predictions/ablation/stvgbert-${item}:
            cache: false
        - metrics/ablation/stvgbert-${item}.json:
            cache: false

  ablation-tube-matcher:
    foreach: ${ablation.seeds}
    do:
      desc: Score the four rows of MGTV's Table 1, and four with our additions
      wdir: ..
      cmd: python -m stvgbert stage ablation_scores tube-matcher @
      deps:
        - artifacts/dataset
        - artifacts/models/ablation/tube-matcher-baseline-${item}
        - artifacts/models/ablation/tube-matcher-boxes-${item}
        - artifacts/models/ablation/tube-matcher-features-${item}
        - artifacts/models/ablation/tube-matcher-fo-${item}
        - artifacts/models/ablation/tube-matcher-fo-fi-${item}
        - artifacts/models/ablation/tube-matcher-fo-fi-ge-${item}
        - artifacts/models/ablation/tube-matcher-full-${item}
        - stvgbert/datasets/dataset.py
        - stvgbert/datasets/demo/settings.py
        - stvgbert/datasets/fields.py
        - stvgbert/datasets/formats/videos.py
        - stvgbert/datasets/recordings.py
        - stvgbert/datasets/records.py
        - stvgbert/evaluation/baselines.py
        - stvgbert/evaluation/metrics.py
        - stvgbert/evaluation/own_answers.py
        - stvgbert/evaluation/presence.py
        - stvgbert/evaluation/protocols.py
        - stvgbert/index
        - stvgbert/language
        - stvgbert/limits.py
        - stvgbert/nn
        - stvgbert/project/params.py
        - stvgbert/proposals/appearance.py
        - stvgbert/proposals/box_features.py
        - stvgbert/proposals/camera.py
        - stvgbert/proposals/cleanup.py
        - stvgbert/proposals/colours.py
        - stvgbert/proposals/detectors
        - stvgbert/proposals/kalman.py
        - stvgbert/proposals/proposer.py
        - stvgbert/proposals/scenes.py
        - stvgbert/proposals/settings.py
        - stvgbert/proposals/store.py
        - stvgbert/proposals/track.py
        - stvgbert/proposals/tracker.py
        - stvgbert/registry/provenance.py
        - stvgbert/registry/video_index.py
        - stvgbert/reports/ablations.py
        - stvgbert/reports/estimates.py
        - stvgbert/search/catalog.py
        - stvgbert/stages/ablation.py
        - stvgbert/stages/ablation_scores.py
        - stvgbert/stages/evaluate.py
        - stvgbert/stages/train.py
        - stvgbert/systems/few_shot/features.py
        - stvgbert/systems/few_shot/settings.py
        - stvgbert/systems/grounder.py
        - stvgbert/systems/index_grounder.py
        - stvgbert/systems/last_video.py
        - stvgbert/systems/loading.py
        - stvgbert/systems/matcher_ablation.py
        - stvgbert/systems/predict.py
        - stvgbert/systems/resumable.py
        - stvgbert/systems/tube_matcher/bundle.py
        - stvgbert/systems/tube_matcher/filters.py
        - stvgbert/systems/tube_matcher/grounder.py
        - stvgbert/systems/tube_matcher/inputs.py
        - stvgbert/systems/tube_matcher/network.py
        - stvgbert/systems/tube_matcher/ranking.py
        - stvgbert/systems/tube_matcher/sentences.py
        - stvgbert/systems/tube_matcher/settings.py
        - stvgbert/systems/tube_matcher/tubes.py
        - stvgbert/systems/zero_shot/everyday.py
        - stvgbert/systems/zero_shot/question.py
        - stvgbert/systems/zero_shot/window.py
        - stvgbert/training/settings.py
        - stvgbert/tube.py
        - stvgbert/vectors.py
        - stvgbert/video/colour.py
        - stvgbert/video/container.py
        - stvgbert/video/decode.py
        - stvgbert/video/packets.py
        - stvgbert/video/probe.py
        - stvgbert/video/sampling.py
        - stvgbert/video/truncation.py
      params:
        - evaluate
        - proposals
        - tube-matcher
      outs:
        - artifacts/predictions/ablation/tube-matcher-${item}:
            cache: false
        - metrics/ablation/tube-matcher-${item}.json:
            cache: false
