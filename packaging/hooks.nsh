; What the Windows installer does for the `tiller` command.

!macro TILLER_EDIT_PATH OPTION
  nsExec::Exec '"$SYSDIR\WindowsPowerShell\v1.0\powershell.exe" -NoProfile -NonInteractive -ExecutionPolicy Bypass -File "$INSTDIR\path.ps1" -Folder "$INSTDIR" ${OPTION}'
  Pop $0
  ; WM_SETTINGCHANGE to all windows, so that new terminals have it.
  SendMessage 0xFFFF 0x001A 0 "STR:Environment" /TIMEOUT=5000
!macroend

; A program that is running can be renamed, but neither replaced nor deleted.
!macro TILLER_SET_COMMAND_ASIDE
  Delete "$INSTDIR\*.tmp"
  Delete "$INSTDIR\tiller.exe"
  ${If} ${FileExists} "$INSTDIR\tiller.exe"
    GetTempFileName $0 "$INSTDIR"
    Delete $0
    Rename "$INSTDIR\tiller.exe" $0
  ${EndIf}
!macroend

!macro NSIS_HOOK_PREINSTALL
  !insertmacro TILLER_SET_COMMAND_ASIDE
!macroend

!macro NSIS_HOOK_POSTINSTALL
  !insertmacro TILLER_EDIT_PATH ""
!macroend

!macro NSIS_HOOK_PREUNINSTALL
  !insertmacro TILLER_EDIT_PATH -Remove
  !insertmacro TILLER_SET_COMMAND_ASIDE
!macroend
