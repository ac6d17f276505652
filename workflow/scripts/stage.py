from pairflow.stages.runner import main

main()
