from pairflow.jobs import carry_out
from pairflow.weigh import weigh

carry_out(weigh)
