"""From files and DejaGnu logs to cases.  A suite's probes are built and run, so this comes last."""
