# Adds a folder to this user's PATH, or takes it off.
param([Parameter(Mandatory)] [string] $Folder, [switch] $Remove)
$ErrorActionPreference = 'Stop'

# Read as it is stored, or entries such as %USERPROFILE%\bin would be written back expanded.
$key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
$entries = @($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames').Split(';') | Where-Object { $_ -and $_ -ne $Folder })
if (-not $Remove) { $entries += $Folder }
$key.SetValue('Path', ($entries -join ';'), 'ExpandString')
