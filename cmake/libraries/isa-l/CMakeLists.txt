# Builds ISA-L's inflater from SOURCE. Its own build needs Autotools, and assembles much else.
cmake_minimum_required(VERSION 3.22)
project(isa-l LANGUAGES C)

set(sources adler32_base.c encode_df.c flatten_ll.c huff_codes.c hufftables_c.c igzip.c igzip_base.c
            igzip_base_aliases.c igzip_icf_base.c igzip_icf_body.c igzip_inflate.c proc_heap_base.c
            ../crc/crc_base.c ../crc/crc_base_aliases.c ../crc/crc64_base.c)
set(decoder decode_huffman_code_block_stateless)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  enable_language(ASM)
  list(APPEND sources aarch64/igzip_decode_huffman_code_block_aarch64.S)
  add_compile_definitions(${decoder}_aarch64=${decoder} $<$<COMPILE_LANGUAGE:ASM>:__ASSEMBLY__>)
else()
  enable_language(ASM_NASM)
  list(APPEND sources igzip_decode_block_stateless_01.asm igzip_decode_block_stateless_04.asm
                      igzip_inflate_multibinary.asm rfc1951_lookup.asm)
  add_compile_options($<$<AND:$<COMPILE_LANGUAGE:ASM_NASM>,$<BOOL:${APPLE}>>:--prefix=_>)
endif()
list(TRANSFORM sources PREPEND "${SOURCE}/igzip/")
# This file picks the portable code for everything. Its decoder and its Adler-32 are slow.
set_property(SOURCE "${SOURCE}/igzip/igzip_base_aliases.c" PROPERTY COMPILE_DEFINITIONS
             ${decoder}=unused_decoder adler32_base=libdeflate_adler32)

add_library(isal STATIC ${sources})
target_include_directories(isal PRIVATE "${SOURCE}/include" "${SOURCE}/igzip")
install(TARGETS isal)
install(FILES "${SOURCE}/include/igzip_lib.h" DESTINATION include/isa-l)
