/* DeepTune's tokens (Cummins et al., PACT 2017): at each place the longest atom that matches, or
 * else one character. It knows no word boundaries, and keeps white space. */
#include "analysis/ir/subject.h"
#include "analysis/load.h"
#include "formats/code/sequence.h"

#include <string.h>

/* The paper's atoms, with a comma after each. */
static const char atoms[] =
    "  ,*/,/*,//,__assert,__attribute,__builtin_astype,__clc_fabs,__clc_fma,__constant,__global,"
    "__inline,__kernel,__local,__private,__read_only,__read_write,__write_only,abs,alignas,alignof,"
    "atomic_add,auto,barrier,bool,break,case,char,clamp,complex,const,constant,continue,default,"
    "define,defined,do,double,elif,else,endif,enum,error,event_t,extern,fabs,false,float,for,"
    "get_global_id,get_global_size,get_local_id,get_local_size,get_num_groups,global,goto,half,if,"
    "ifdef,ifndef,image1d_array_t,image1d_buffer_t,image1d_t,image2d_array_t,image2d_t,image3d_t,"
    "imaginary,include,inline,int,into,kernel,line,local,long,noreturn,pragma,private,quad,"
    "read_only,read_write,register,restrict,return,sampler_t,short,shuffle,signed,size_t,sizeof,"
    "sqrt,static,struct,switch,true,typedef,u32,uchar,uint,ulong,undef,union,unsigned,void,"
    "volatile,while,wide,write_only,";

/* Atoms with the same first character stand together; `atom` is the first of them, or NULL. */
static size_t token_length(const char *text, const char *atom) {
    size_t longest = (size_t)(g_utf8_next_char(text) - text);
    for (size_t length; atom && *atom == *text; atom += length + 1) {
        length = strcspn(atom, ",");
        if (length > longest && strncmp(text, atom, length) == 0)
            longest = length;
    }
    return longest;
}

static bool extract(km_subject *subject, km_form *form, G_GNUC_UNUSED GError **error) {
    const char *first_atoms[UINT8_MAX + 1] = {0};
    for (const char *atom = atoms; *atom; atom = strchr(atom, ',') + 1)
        if (!first_atoms[(uint8_t)*atom])
            first_atoms[(uint8_t)*atom] = atom;
    g_autofree char *text = g_utf8_make_valid(km_subject_code(subject)->source, -1);
    g_autoptr(km_sequence_builder) tokens = km_sequence_builder_new();
    for (char *at = text; *at;) {
        char *end = at + token_length(at, first_atoms[(uint8_t)*at]), following = *end;
        *end = '\0';
        km_sequence_add(tokens, at);
        *end = following;
        at = end;
    }
    km_sequence_write(tokens, form->data);
    return true;
}

KM_ANALYSIS_TABLE const km_extractor km_extract_tokens = {.extract = extract, .source_only = true};
