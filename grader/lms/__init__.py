"""Learning management systems: how each names a download's files, and takes grades and feedback back."""

from grader.lms import blackboard, brightspace, canvas, gradescope, moodle, nbgrader
from grader.lms.interface import Downloads, GradeFiles

DOWNLOADS: list[Downloads] = [moodle, blackboard, brightspace, gradescope, nbgrader, canvas]
GRADE_FILES: list[GradeFiles] = [canvas, moodle, blackboard, brightspace]
