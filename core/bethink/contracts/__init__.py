"""The types and Protocols through which plugins reach each other."""
