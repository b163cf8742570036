"""fastcard: fast credit scorecards."""

from fastcard.threads import cap_libraries

cap_libraries()
