"""What is seen once per video, before any sentence: detections, tracks and their embeddings."""
