from pairflow.check import check
from pairflow.jobs import carry_out

carry_out(check)
