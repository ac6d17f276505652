"""The figures and pages of audits and studies."""
