"""What is asked of a run beyond its scores: baselines, confounds, occlusion, and other tests."""
