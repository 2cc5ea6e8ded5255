"""`perdure worker`: carries out the steps that runners put on a Temporal queue. It keeps no run."""
