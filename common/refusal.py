class Refusal(Exception):
    """Input or state that Nitjury will not work with.

    The message is one line that names the cause and the remedy. The command line, the admin, the
    API and the job list all show it as it is, and a job that raises it is not tried again.
    """
