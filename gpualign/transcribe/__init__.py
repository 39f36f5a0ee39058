"""From a `Score` to monophonic lines: part selection, skyline, beat tracking, quantisation."""
