"""The figures and pages of audits, scores and studies."""
