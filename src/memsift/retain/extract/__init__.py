"""Reading statements out of passages: the first stage of retain."""
