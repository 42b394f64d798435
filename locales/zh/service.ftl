a-role = 角色
