# A frozen, pretrained encoder for pictures or text (extra [pretrained])
_target_: mlbench.models.pretrained.PretrainedFeatures
name: null       # a Hugging Face name or a folder; by default DINOv2-small or all-MiniLM-L6-v2
revision: null
size: null       # a picture's side in pixels; by default the encoder's own
precision: auto  # bfloat16 where the CPU has it, or float32
