a-role = A role
