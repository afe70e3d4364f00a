# The model for few labels, on 40 of Fudan's training rows. See docs/reference/tasks.md.
data:
  corpus: fudan
  maxTrainRows: 40
encoder:
  precision: int8
model:
  type: prompt
