from pairflow.jobs import carry_out
from pairflow.simulate import simulate

carry_out(simulate)
