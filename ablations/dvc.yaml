# The papers' ablations. A bare `dvc repro` runs none of this; `stvgbert flow ablation` does.
# Outputs stay out of DVC's cache: `dvc pull` fails on a cached output that was never made.
vars:
  - ../params.yaml

stages:
  ablate-stvgbert:
    matrix:
      variant: [full, no-tvg, no-svg, simple]
      seed: ${ablation.seeds}
    desc: Train a variant, or copy the main model if that is the same one
    wdir: ..
    cmd: python -m stvgbert stage ablation stvgbert ${item.variant} ${item.seed}
    deps:
      - artifacts/dataset
      - artifacts/features
      - artifacts/frames
      - artifacts/models/stvgbert
      - stvgbert/nn
      - stvgbert/stages/ablation.py
      - stvgbert/stages/train.py
      - stvgbert/stages/train_stvgbert.py
      - stvgbert/systems/one_stage
      - stvgbert/training
    params:
      - stvgbert
    outs:
      - artifacts/models/ablation/stvgbert-${item.variant}-${item.seed}:
          cache: false

  ablate-tube-matcher:
    matrix:
      variant: [baseline, fo, fo-fi, full]
      seed: ${ablation.seeds}
    desc: Train a variant, or copy the main model if that is the same one
    wdir: ..
    cmd: python -m stvgbert stage ablation tube-matcher ${item.variant} ${item.seed}
    deps:
      - artifacts/dataset
      - artifacts/models/tube-matcher
      - artifacts/proposals
      - stvgbert/language
      - stvgbert/nn
      - stvgbert/stages/ablation.py
      - stvgbert/stages/train.py
      - stvgbert/stages/train_matcher.py
      - stvgbert/systems/tube_matcher
      - stvgbert/training
    params:
      - tube-matcher
    outs:
      - artifacts/models/ablation/tube-matcher-${item.variant}-${item.seed}:
          cache: false

  ablation-stvgbert:
    foreach: ${ablation.seeds}
    do:
      desc: Score the eight rows of STVGBert's Table 3
      wdir: ..
      cmd: python -m stvgbert stage ablation_scores stvgbert ${item}
      deps:
        - artifacts/dataset
        - artifacts/models/ablation/stvgbert-full-${item}
        - artifacts/models/ablation/stvgbert-no-svg-${item}
        - artifacts/models/ablation/stvgbert-no-tvg-${item}
        - artifacts/models/ablation/stvgbert-simple-${item}
        - stvgbert/evaluation
        - stvgbert/nn
        - stvgbert/stages/ablation_scores.py
        - stvgbert/systems/grounder.py
        - stvgbert/systems/one_stage
        - stvgbert/systems/predict.py
        - stvgbert/tube.py
        - stvgbert/video/decode.py
        - stvgbert/video/sampling.py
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
      desc: Score the four rows of MGTV's Table 1
      wdir: ..
      cmd: python -m stvgbert stage ablation_scores tube-matcher ${item}
      deps:
        - artifacts/dataset
        - artifacts/models/ablation/tube-matcher-baseline-${item}
        - artifacts/models/ablation/tube-matcher-fo-${item}
        - artifacts/models/ablation/tube-matcher-fo-fi-${item}
        - artifacts/models/ablation/tube-matcher-full-${item}
        - stvgbert/evaluation
        - stvgbert/language
        - stvgbert/nn
        - stvgbert/stages/ablation_scores.py
        - stvgbert/proposals
        - stvgbert/systems/grounder.py
        - stvgbert/systems/predict.py
        - stvgbert/systems/tube_matcher
        - stvgbert/tube.py
        - stvgbert/video/decode.py
        - stvgbert/video/sampling.py
      params:
        - evaluate
        - proposals
        - tube-matcher
      outs:
        - artifacts/predictions/ablation/tube-matcher-${item}:
            cache: false
        - metrics/ablation/tube-matcher-${item}.json:
            cache: false
