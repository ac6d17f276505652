from pairflow.jobs import carry_out
from pairflow.partial import partial

carry_out(partial)
