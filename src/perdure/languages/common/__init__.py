"""What every form of workflow shares. Nothing here imports a form."""
