"""Studies, their members, their audit trail, and the one door to them."""
