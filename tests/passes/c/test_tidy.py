from interestingness.core.case import Case
from reducer.passes.c.tidy import TIDY, format_text, rename
from tests.passes.c.support import CXX, C, errors, spaced

UNTIDY = """typedef unsigned   u32;struct tag{int low;};

u32 total=4294934528u,*p;
#pragma acc routine seq
u32 __attribute__((noipa)) step7(u32 v3){struct tag t={-1};
int k;for(k=0;k<3;k++){if(!v3)v3=(u32)-t.low;else if(k)v3=- -v3;else{v3++;--v3;}}
do v3>>=1;while(v3>9);switch(v3){case 1:return 2;default:break;}return v3;}
int main(){
#pragma acc parallel copy(total)
{total=step7(total);}
if(total!=1)__builtin_abort();}"""

TIDIED = """typedef unsigned T;

struct S
{
  int x;
};

T a = 0xffff8000u, *b;

#pragma acc routine seq
T __attribute__ ((noipa))
f (T c)
{
  struct S d = { -1 };
  int i;
  for (i = 0; i < 3; i++)
    {
      if (!c)
        c = (T) -d.x;
      else if (i)
        c = - -c;
      else
        {
          c++;
          --c;
        }
    }
  do
    c >>= 1;
  while (c > 9);
  switch (c)
    {
    case 1:
      return 2;
    default:
      break;
    }
  return c;
}

int
main ()
{
#pragma acc parallel copy(a)
  {
    a = f (a);
  }
  if (a != 1)
    __builtin_abort ();
}
"""


def tidied(text, language=C):
    case = Case("test.c", text, language)
    for tidier in TIDY:
        case = case.with_text(tidier(case))
    return case.text


def test_a_result_is_in_gnu_style_with_regular_names():
    assert tidied(UNTIDY) == TIDIED
    assert not errors(TIDIED)


def test_tidying_twice_changes_nothing():
    assert tidied(TIDIED) == TIDIED


def test_names_that_are_known_elsewhere_stay():
    text = "#define M hidden\nextern int outer; int hidden, shared, own; void puts2 (void);"
    case = Case("test.c", text, C, extra_sources=(("other.c", "extern int shared;"),))
    assert rename(case) == text.replace("own", "a")


def test_comments_and_templates_survive_the_layout():
    text = "template <class T> struct S { T x; }; // note\nS<S<int>> a; /* b */ int b = a.x.x;"
    formatted = format_text(Case("test.cc", text, CXX))
    assert spaced(formatted) == spaced(text)
    assert not errors(formatted, CXX)


def test_long_lines_are_broken():
    text = f"int f (int a) {{ return {' + '.join(['a * 1000'] * 30)}; }}"
    assert max(map(len, tidied(text).splitlines())) < 80
