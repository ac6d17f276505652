"""The multilevel model: label ~ item + annotator + level + item × level."""
