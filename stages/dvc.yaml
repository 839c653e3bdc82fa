# Stages that run only when a stage in ../dvc.yaml needs what they make.
stages:
  demo:
    desc: Draw the synthetic demo
    wdir: ..
    cmd: python -m stvgbert stage demo
    deps:
      - stvgbert/datasets/demo
      - stvgbert/datasets/fields.py
      - stvgbert/datasets/records.py
      - stvgbert/limits.py
      - stvgbert/project/params.py
      - stvgbert/stages/demo.py
      - stvgbert/tube.py
      - stvgbert/video/encode.py
    params:
      - demo
    outs:
      - demo:
          persist: true # DVC would delete a user's own files here; the stage checks first

  frames:
    desc: Sample new or changed videos into packed files
    wdir: ..
    cmd: python -m stvgbert stage frames
    deps:
      - artifacts/checked/videos.json
      - stvgbert/project/params.py
      - stvgbert/stages/frames.py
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
      - stvgbert/index/settings.py
      - stvgbert/nn
      - stvgbert/project/params.py
      - stvgbert/stages/features.py
      - stvgbert/stages/frames.py
      - stvgbert/systems/one_stage/branches.py
      - stvgbert/systems/one_stage/encoder.py
      - stvgbert/systems/one_stage/features.py
      - stvgbert/systems/one_stage/learning/starting.py
      - stvgbert/systems/one_stage/local.py
      - stvgbert/systems/one_stage/network.py
      - stvgbert/systems/one_stage/settings.py
      - stvgbert/systems/one_stage/st_vilbert.py
      - stvgbert/systems/one_stage/tower.py
      - stvgbert/training/settings.py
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
      - stvgbert.encoder
      - stvgbert.preset
      - stvgbert.train.init_from
    outs:
      - artifacts/features:
          persist: true

  proposals:
    desc: Find the tube matcher's candidates in new or changed videos
    wdir: ..
    cmd: python -m stvgbert stage proposals
    deps:
      - artifacts/dataset
      - stvgbert/datasets/dataset.py
      - stvgbert/datasets/fields.py
      - stvgbert/datasets/records.py
      - stvgbert/evaluation/metrics.py
      - stvgbert/evaluation/presence.py
      - stvgbert/evaluation/protocols.py
      - stvgbert/index
      - stvgbert/language
      - stvgbert/limits.py
      - stvgbert/nn/backbone.py
      - stvgbert/nn/configs.py
      - stvgbert/nn/device.py
      - stvgbert/nn/fused.py
      - stvgbert/nn/hub.py
      - stvgbert/nn/int8.py
      - stvgbert/nn/linears.py
      - stvgbert/nn/saving.py
      - stvgbert/nn/towers.py
      - stvgbert/project/params.py
      - stvgbert/proposals
      - stvgbert/stages/index.py
      - stvgbert/stages/proposals.py
      - stvgbert/systems/few_shot/features.py
      - stvgbert/systems/tube_matcher/settings.py
      - stvgbert/systems/tube_matcher/stored.py
      - stvgbert/systems/tube_matcher/tubes.py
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
      - data.root
      - evaluate.protocol
      - proposals
      - tube-matcher.preset
      - tube-matcher.train.init_from
      - tube-matcher.tubes
      - zero-shot
    outs:
      - artifacts/proposals:
          persist: true
    metrics:
      - metrics/proposals.json:
          cache: false

  index:
    desc: Find and describe the people and things in new or changed videos
    wdir: ..
    cmd: python -m stvgbert stage index
    deps:
      - artifacts/checked/videos.json
      - stvgbert/index
      - stvgbert/language/vocabulary.py
      - stvgbert/nn/configs.py
      - stvgbert/nn/device.py
      - stvgbert/nn/hub.py
      - stvgbert/nn/linears.py
      - stvgbert/nn/saving.py
      - stvgbert/nn/towers.py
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
      - stvgbert/stages/index.py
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
      - data.root
      - zero-shot # Only the settings that shape the index make it analyse a video again.
    outs:
      - artifacts/index:
          persist: true

  teach:
    desc: Let the teacher, if there is one, answer the queries for the networks to train on
    wdir: ..
    cmd: python -m stvgbert stage teach
    deps:
      - artifacts/dataset
      - stvgbert/datasets/dataset.py
      - stvgbert/datasets/demo/settings.py
      - stvgbert/datasets/fields.py
      - stvgbert/datasets/formats/videos.py
      - stvgbert/datasets/recordings.py
      - stvgbert/datasets/records.py
      - stvgbert/evaluation/metrics.py
      - stvgbert/evaluation/own_answers.py
      - stvgbert/evaluation/paired.py
      - stvgbert/evaluation/presence.py
      - stvgbert/evaluation/protocols.py
      - stvgbert/evaluation/shuffle_control.py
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
      - stvgbert/registry/held_out.py
      - stvgbert/registry/index.py
      - stvgbert/registry/promotion.py
      - stvgbert/registry/provenance.py
      - stvgbert/registry/refitting.py
      - stvgbert/registry/video_index.py
      - stvgbert/search/catalog.py
      - stvgbert/stages/index.py
      - stvgbert/stages/teach.py
      - stvgbert/stages/trainers/few_shot.py
      - stvgbert/systems/few_shot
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
      - few-shot
      - teacher
      - zero-shot
    outs:
      - artifacts/taught

  train-stvgbert:
    wdir: ..
    cmd: python -m stvgbert stage train stvgbert
    deps:
      - artifacts/dataset
      - artifacts/features
      - artifacts/frames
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
      - artifacts/models/stvgbert

  train-tube-matcher:
    wdir: ..
    cmd: python -m stvgbert stage train tube-matcher
    deps:
      - artifacts/dataset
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
      - artifacts/models/tube-matcher

  train-zero-shot:
    desc: Save its settings as a model, since it has nothing to learn
    wdir: ..
    cmd: python -m stvgbert stage train zero-shot
    deps:
      - artifacts/index
      - stvgbert/index/settings.py
      - stvgbert/nn/hub.py
      - stvgbert/nn/saving.py
      - stvgbert/project/params.py
      - stvgbert/stages/train.py
      - stvgbert/stages/trainers/zero_shot.py
      - stvgbert/systems/zero_shot/settings.py
    params:
      - zero-shot
    outs:
      - artifacts/models/zero-shot:
          cache: false

  train-few-shot:
    desc: Learn from the labels what to add to zero-shot, and measure the learning curve
    wdir: ..
    cmd: python -m stvgbert stage train few-shot
    deps:
      - artifacts/dataset
      - artifacts/index
      - stvgbert/datasets/dataset.py
      - stvgbert/datasets/demo/settings.py
      - stvgbert/datasets/fields.py
      - stvgbert/datasets/formats/videos.py
      - stvgbert/datasets/recordings.py
      - stvgbert/datasets/records.py
      - stvgbert/evaluation/metrics.py
      - stvgbert/evaluation/own_answers.py
      - stvgbert/evaluation/paired.py
      - stvgbert/evaluation/presence.py
      - stvgbert/evaluation/protocols.py
      - stvgbert/evaluation/shuffle_control.py
      - stvgbert/index
      - stvgbert/language
      - stvgbert/limits.py
      - stvgbert/nn/configs.py
      - stvgbert/nn/device.py
      - stvgbert/nn/hub.py
      - stvgbert/nn/linears.py
      - stvgbert/nn/saving.py
      - stvgbert/nn/towers.py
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
      - stvgbert/registry/held_out.py
      - stvgbert/registry/promotion.py
      - stvgbert/registry/provenance.py
      - stvgbert/registry/refitting.py
      - stvgbert/registry/video_index.py
      - stvgbert/search/catalog.py
      - stvgbert/stages/index.py
      - stvgbert/stages/train.py
      - stvgbert/stages/trainers/few_shot.py
      - stvgbert/systems/few_shot
      - stvgbert/systems/grounder.py
      - stvgbert/systems/index_grounder.py
      - stvgbert/systems/loading.py
      - stvgbert/systems/predict.py
      - stvgbert/systems/zero_shot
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
      - few-shot
      - zero-shot
    outs:
      - artifacts/models/few-shot
