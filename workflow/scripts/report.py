from pairflow.jobs import carry_out
from pairflow.report import report

carry_out(report)
