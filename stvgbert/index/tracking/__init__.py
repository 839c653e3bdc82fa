"""From a video to its tracks: keyframes, optical flow, association, stitching and smoothing."""
