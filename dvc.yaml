# `dvc repro` runs the stages in this file, and those in stages/dvc.yaml that they need.
# DVC has no conditions: a stage placed here would run even when no chosen system uses it.
stages:
  validate:
    desc: Check the records and decode every video
    cmd: python -m stvgbert stage validate
    deps:
      - ${data.root}
      - stvgbert/datasets/contradictions.py
      - stvgbert/datasets/dataset.py
      - stvgbert/datasets/expectations.py
      - stvgbert/datasets/fields.py
      - stvgbert/datasets/formats/benchmarks.py
      - stvgbert/datasets/formats/context.py
      - stvgbert/datasets/formats/exporting.py
      - stvgbert/datasets/formats/hcstvg.py
      - stvgbert/datasets/formats/keyframes.py
      - stvgbert/datasets/formats/tracks.py
      - stvgbert/datasets/formats/videos.py
      - stvgbert/datasets/inspection.py
      - stvgbert/datasets/measurements.py
      - stvgbert/datasets/recordings.py
      - stvgbert/datasets/records.py
      - stvgbert/datasets/validation.py
      - stvgbert/limits.py
      - stvgbert/project/params.py
      - stvgbert/stages/validate.py
      - stvgbert/tube.py
      - stvgbert/video/bitstream.py
      - stvgbert/video/colour.py
      - stvgbert/video/container.py
      - stvgbert/video/packets.py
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
      - stvgbert/datasets/dataset.py
      - stvgbert/datasets/fields.py
      - stvgbert/datasets/recordings.py
      - stvgbert/datasets/records.py
      - stvgbert/datasets/split_file.py
      - stvgbert/datasets/splits.py
      - stvgbert/limits.py
      - stvgbert/project/params.py
      - stvgbert/stages/split.py
      - stvgbert/tube.py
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
      cmd: python -m stvgbert stage evaluate @ # `@` stands for the item, which no shell then sees
      deps:
        - artifacts/dataset
        - artifacts/models/${item}
        - stvgbert/datasets/dataset.py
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
        - stvgbert/registry/video_index.py
        - stvgbert/reports/estimates.py
        - stvgbert/search/catalog.py
        - stvgbert/stages/evaluate.py
        - stvgbert/systems/few_shot/durations.py
        - stvgbert/systems/few_shot/features.py
        - stvgbert/systems/few_shot/grounder.py
        - stvgbert/systems/few_shot/learned.py
        - stvgbert/systems/few_shot/ranking.py
        - stvgbert/systems/few_shot/scope.py
        - stvgbert/systems/few_shot/settings.py
        - stvgbert/systems/few_shot/term.py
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
        - stvgbert/systems/tube_matcher/bundle.py
        - stvgbert/systems/tube_matcher/filters.py
        - stvgbert/systems/tube_matcher/grounder.py
        - stvgbert/systems/tube_matcher/inputs.py
        - stvgbert/systems/tube_matcher/network.py
        - stvgbert/systems/tube_matcher/ranking.py
        - stvgbert/systems/tube_matcher/sentences.py
        - stvgbert/systems/tube_matcher/settings.py
        - stvgbert/systems/tube_matcher/tubes.py
        - stvgbert/systems/zero_shot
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
