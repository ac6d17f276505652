from pairflow.jobs import carry_out
from pairflow.reporting.stage import report

carry_out(report)
