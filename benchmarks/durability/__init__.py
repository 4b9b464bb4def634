"""What happens to acknowledged writes when the process, the disk or the database fails."""
