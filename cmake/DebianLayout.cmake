# CPack runs this on the staged files: Debian's zsh reads a folder of its own below /usr.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(zsh "${CPACK_TEMPORARY_DIRECTORY}/usr/share/zsh")
  if(EXISTS "${zsh}/site-functions")
    file(RENAME "${zsh}/site-functions" "${zsh}/vendor-completions")
  endif()
endif()
