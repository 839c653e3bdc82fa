# `dvc repro` runs the stages in this file, and those in stages/dvc.yaml that they need.
# DVC has no conditions: a stage placed here would run even when no chosen system uses it.
stages:
  validate:
    desc: Check the records and decode every video
    cmd: python -m stvgbert stage validate
    deps:
      - ${data.root}
      - stvgbert/datasets/dataset.py
      - stvgbert/datasets/expectations.py
      - stvgbert/datasets/formats
      - stvgbert/datasets/inspection.py
      - stvgbert/datasets/measurements.py
      - stvgbert/datasets/recordings.py
      - stvgbert/datasets/records.py
      - stvgbert/datasets/validation.py
      - stvgbert/stages/validate.py
      - stvgbert/video/probe.py
      - stvgbert/video/truncation.py
    params:
      - data
    outs:
      - artifacts/checked

  split:
    desc: Give each recording a split, and record it in splits.json
    cmd: python -m stvgbert stage split
    deps:
      - artifacts/checked
      - stvgbert/datasets/recordings.py
      - stvgbert/datasets/split_file.py
      - stvgbert/datasets/splits.py
      - stvgbert/stages/split.py
    params:
      - split
    outs:
      - artifacts/dataset
      - splits.json:
          cache: false
          persist: true

  evaluate:
    foreach: ${systems}
    do:
      desc: Answer the raw test videos with the saved model, and score it
      cmd: python -m stvgbert stage evaluate ${item}
      deps:
        - artifacts/dataset
        - artifacts/models/${item}
        - stvgbert/evaluation
        - stvgbert/language
        - stvgbert/nn
        - stvgbert/stages/evaluate.py
        - stvgbert/proposals
        - stvgbert/systems
        - stvgbert/tube.py
        - stvgbert/video/decode.py
        - stvgbert/video/sampling.py
      params:
        - evaluate
      outs:
        - artifacts/predictions/${item}
      metrics:
        - metrics/${item}.json:
            cache: false
      plots:
        - metrics/plots/${item}-training.csv:
            cache: false
            x: epoch
            y: val_m_viou
        - metrics/plots/${item}-recall.csv:
            cache: false
            x: viou
            y: percent_above
