from pairflow.jobs import carry_out
from pairflow.keep import keep

carry_out(keep)
