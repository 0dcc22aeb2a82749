"""Rules on the variables that a change reads or writes, and on its neighbours."""
