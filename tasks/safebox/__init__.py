"""The SafeBox task: one robot practises inside a box."""
