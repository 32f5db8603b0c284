"""The course server. A request passes `gate`, which signs it in, and reaches `student` or `staff`."""
