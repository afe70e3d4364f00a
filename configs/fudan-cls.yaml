# The BERT baseline. The model brings its own recipe, in place of the paper's: see docs/reference/exporting.md.
extends: fudan.yaml
model:
  type: cls
