from pairflow.examples import examples
from pairflow.jobs import carry_out

carry_out(examples)
