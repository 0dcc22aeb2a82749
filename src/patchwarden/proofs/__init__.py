"""Running a candidate's code to prove an adaptation, for both check and improve."""
