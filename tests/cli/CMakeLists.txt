# Each test_*.py drives the built program as a user would.
add_python_tests(cli_ cli)
