_target_: toy_models.Resumable
