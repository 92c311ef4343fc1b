int omp_get_num_teams (void);
int main (void)
{
  int n = 0;
#pragma omp target teams reduction (max: n)
  n = omp_get_num_teams ();
  return n != 1;
}
