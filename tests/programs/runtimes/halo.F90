! Exchanges a halo through each of MPI's three interfaces for Fortran, and smooths a field.
module field
  implicit none
contains
  subroutine smooth(values, rounds)
    real(8), intent(inout) :: values(:)
    integer, intent(in) :: rounds
    integer :: round, i
    do round = 1, rounds
      do i = 2, size(values) - 1
        values(i) = (values(i - 1) + values(i) + values(i + 1)) / 3.0001d0 + 1
      end do
    end do
  end subroutine smooth
end module field

subroutine by_header(rank)
  implicit none
  include 'mpif.h'
  integer :: rank, error, total
  call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
end subroutine by_header

subroutine by_module(rank)
  use mpi
  implicit none
  integer :: rank, error
  real(8) :: edge(3) = 0
  if (rank == 0) call MPI_Send(edge, 3, MPI_DOUBLE_PRECISION, 1, 5, MPI_COMM_WORLD, error)
  if (rank == 1) call MPI_Recv(edge, 3, MPI_DOUBLE_PRECISION, 0, 5, MPI_COMM_WORLD, &
                               MPI_STATUS_IGNORE, error)
end subroutine by_module

program halo
  use field
  use mpi_f08
  implicit none
  integer :: rank
  real(8) :: values(1000) = 1
  type(MPI_Request) :: request
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call by_header(rank)
  call by_module(rank)
  call smooth(values, 20000)
  call MPI_Ibcast(values, 4, MPI_DOUBLE_PRECISION, 1, MPI_COMM_WORLD, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Finalize()
  if (values(2) < 0) print *, values(2)
end program halo
