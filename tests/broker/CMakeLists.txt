# Each test_*.py drives `credtrace run --broker` against mock servers, in private namespaces.
add_python_tests(broker_e2e_ broker)
