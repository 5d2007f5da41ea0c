def summarize(*a):
    return ()


def warnings_about(plan, survey, scan):
    if survey.damaged or scan.faults:
        yield "the file is damaged or cut short; the part that decodes will be restored"
