"""The SCIM 2.0 server, through which a directory keeps people, groups and managers."""
